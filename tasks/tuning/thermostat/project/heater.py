from rooms import NIGHT_DROP, target_for


def is_night(hour):
    return hour >= 23 or hour < 6


def should_heat(settings, room, degrees, hour):
    target = target_for(settings, room)
    if is_night(hour):
        target -= NIGHT_DROP
    return degrees < target
