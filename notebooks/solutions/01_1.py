def text_of(response):
    choice = response.choices[0]
    text = choice.message.content or ""
    return text + " [cut off]" if choice.finish_reason == "length" else text
