pytest_parts += 'select'
