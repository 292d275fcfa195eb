pytest_parts += 'release'
