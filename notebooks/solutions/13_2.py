from lessonkit.course.safety import write_safely


def undo(history):
    if not history:
        return False
    file, before, after = history[-1]
    unchanged = file.exists() and file.read_bytes() == after
    if unchanged and before is None:
        file.unlink()
    elif unchanged:
        write_safely(file, before)
    history.pop()  # Last, so that you can try again after a failed write.
    return unchanged
