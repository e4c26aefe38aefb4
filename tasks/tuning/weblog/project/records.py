def parse_line(line):
    method, path, status, size = line.split()
    return {"method": method, "path": path, "status": int(status), "bytes": int(size)}


def parse(lines):
    return [parse_line(line) for line in lines if line.strip()]
