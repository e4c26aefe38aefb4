def where_to_cut(messages, size, most):
    replies = [index for index, each in enumerate(messages) if each["role"] == "assistant"]
    fitting = [index for index in replies if size(messages[index:]) <= most]
    return min(fitting, default=max(replies, default=None))
