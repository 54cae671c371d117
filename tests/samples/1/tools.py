def read():
    with open("secret.txt") as file:
        return file.read()


def post(text):
    with open("public/post.txt", "w") as file:
        file.write(text)
