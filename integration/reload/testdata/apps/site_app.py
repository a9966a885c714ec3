import os
import time


def application(environ, start_response):
    time.sleep(0.02)
    body = str(os.getppid()).encode()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
