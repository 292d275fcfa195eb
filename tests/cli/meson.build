pytest_parts += 'cli'
