"""A Django site with one slow function, on loopback. It prints its port."""

from wsgiref.simple_server import WSGIRequestHandler, make_server

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.template import Context, Engine
from django.urls import path

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="none", MIDDLEWARE=[
    "django.middleware.security.SecurityMiddleware", "django.middleware.common.CommonMiddleware"])
PAGE = Engine().from_string("{% for item in items %}<li>{{ item|add:1 }}</li>{% endfor %}")


def find_duplicates(items):
    duplicates = []
    for item in items:
        if items.count(item) > 1:
            duplicates.append(item)
    return duplicates


def orders(request):
    items = [n * 7919 % 1009 for n in range(200)]
    return HttpResponse(PAGE.render(Context({"items": find_duplicates(items) + items[:10]})))


urlpatterns = [path("orders", orders)]
WSGIRequestHandler.log_message = lambda *arguments: None
server = make_server("127.0.0.1", 0, get_wsgi_application())
print("ready", server.server_port, sep="\n", flush=True)
server.serve_forever()
