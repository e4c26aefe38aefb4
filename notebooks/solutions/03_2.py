def catch_up(indexed, on_disk):
    delete = {path for path in indexed if indexed[path] != on_disk.get(path)}
    add = {path for path in on_disk if on_disk[path] != indexed.get(path)}
    return delete, add
