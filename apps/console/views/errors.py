from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def problem(request: HttpRequest, status: int, title: str, message: str) -> HttpResponse:
    return render(request, "problem.html", {"status": status, "title": title, "message": message}, status=status)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 403, "Not allowed", str(exception) or "Your role does not allow this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "Nothing here", "This page does not exist, or your account may not see it.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return problem(request, 403, "That form has expired", "Go back, reload the page and send it again.")
