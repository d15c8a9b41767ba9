from django.urls import path

from designer.accounts import sign_in

urlpatterns = [
    path("sign-in", sign_in.sign_in, name="sign-in"),
    path("sign-in/<str:key>", sign_in.follow_link, name="sign-in-link"),
    path("sign-out", sign_in.sign_out, name="sign-out"),
]
