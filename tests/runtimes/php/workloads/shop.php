<?php
// A page of a shop, for PHP-FPM. Twig compiles its templates on each request.

require 'Twig/autoload.php';

const TEMPLATES = [
    'layout' => '<title>{% block title %}{% endblock %}</title>{% block body %}{% endblock %}',
    'macros' => '{% macro price(n) %}<b>{{ n|number_format(2) }}</b>{% endmacro %}',
    'page' => '{% extends "layout" %}{% block title %}{{ name|title }}{% endblock %}
        {% block body %}{% import "macros" as m %}
        {% for item in items|sort((a, b) => a.price <=> b.price) %}
            <li class="{{ cycle(["odd", "even"], loop.index) }}">
            {{ item.name|e("html_attr") }} {{ m.price(item.price) }}</li>
        {% endfor %}{% endblock %}',
];

class Catalogue
{
    public function show(): string
    {
        $twig = new Twig\Environment(new Twig\Loader\ArrayLoader(TEMPLATES));
        $items = array_map(fn($n) => ['name' => "<item $n>", 'price' => $n * 37 % 101], range(1, 100));
        return $twig->render('page', ['name' => 'all items', 'items' => $items]);
    }
}

echo (new Catalogue())->show();
