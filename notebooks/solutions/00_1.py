import re


def named_files(reply, paths):
    words = re.findall(r"[\w/.-]+\.py", reply)
    return [path for path in paths if path in words or path.split("/")[-1] in words]
