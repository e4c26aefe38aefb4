import shlex


def command_for(template, task, url):
    words = [word.replace("{url}", url) for word in shlex.split(template)]
    return [word.replace("{task}", task) for word in words]
