DEFAULT_TARGET = 19
NIGHT_DROP = 3


def set_target(settings, room, degrees):
    if not -5 <= degrees <= 30:
        raise ValueError("target out of range")
    settings[room] = degrees


def target_for(settings, room):
    """The room's own target, or the default when it has none."""
    return settings.get(room) or DEFAULT_TARGET
