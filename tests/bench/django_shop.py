"""A Django site in one file: middleware, a form, the ORM, a template and JSON."""

import django
from django import forms
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template import Context, Engine
from django.urls import path

settings.configure(
    ROOT_URLCONF=__name__, SECRET_KEY="none", ALLOWED_HOSTS=["127.0.0.1"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    MIDDLEWARE=["django.middleware.security.SecurityMiddleware",
                "django.middleware.locale.LocaleMiddleware",
                "django.middleware.common.CommonMiddleware",
                "django.middleware.csrf.CsrfViewMiddleware"])
django.setup()

PAGE = Engine().from_string("""{{ form.as_p }}<table>{% for item in items %}
<tr class="{% cycle 'odd' 'even' %}"><td><a href="{% url 'item' item.pk %}">{{ item.name|title }}
</a><td>{{ item.price|floatformat:2 }}{% if item.price > 50 %}, delivered{% endif %}
{% endfor %}</table>""")


class Item(models.Model):
    name = models.CharField(max_length=50)
    price = models.DecimalField(max_digits=8, decimal_places=2)

    class Meta:
        app_label = "shop"


class Search(forms.Form):
    name = forms.CharField(required=False)
    cheapest = forms.IntegerField(min_value=0)


def catalogue(request: HttpRequest) -> HttpResponse:
    form = Search(request.GET)
    items = Item.objects.filter(price__gte=form.cleaned_data["cheapest"] if form.is_valid() else 0)
    return HttpResponse(PAGE.render(Context({"form": form, "items": items.order_by("name")[:40]})))


def item(request: HttpRequest, number: int) -> HttpResponse:
    return JsonResponse({"similar": list(Item.objects.filter(pk__gte=number).values()[:40])})


urlpatterns = [path("", catalogue), path("item/<int:number>", item, name="item")]
with connection.schema_editor() as editor:
    editor.create_model(Item)
Item.objects.bulk_create(Item(name=f"item number {n}", price=n % 97) for n in range(200))
application = get_wsgi_application()
