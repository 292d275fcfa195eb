pytest_parts += 'harm'
