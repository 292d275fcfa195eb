pytest_parts += 'control'
