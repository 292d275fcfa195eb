pytest_parts += 'hybrid'
