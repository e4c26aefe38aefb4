def changed_files(before, after):
    return sorted(path for path in before | after if before.get(path) != after.get(path))
