from django.http import HttpResponse
from django.shortcuts import redirect

from apps.accounts.access import UserRequest, for_readers


@for_readers
def home(request: UserRequest) -> HttpResponse:
    return redirect("investigations")
