from itertools import count

from lessonkit.jobs.evaluation import wilson


def tasks_needed(width):
    for total in count(2, 2):
        low, high = wilson(total // 2, total)
        if high - low <= width:
            return total
