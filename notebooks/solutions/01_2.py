def about(files, question):
    parts = [f"{path}:\n{text}" for path, text in files.items()]
    return [{"role": "user", "content": "\n\n".join([*parts, question])}]
