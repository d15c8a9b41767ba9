from django.urls import path

from designer.accounts import invitations, own_account, people, sharing, sign_in, single_sign_on

urlpatterns = [
    path("sign-in", sign_in.SignIn.as_view(), name="sign-in"),
    path("sign-in/<str:key>", sign_in.follow_link, name="sign-in-link"),
    path("sign-out", sign_in.sign_out, name="sign-out"),
    path("sso/start", single_sign_on.start, name="sso-start"),
    path("sso/callback", single_sign_on.callback, name="sso-callback"),
    path("sso/first-visit", single_sign_on.first_visit, name="sso-first-visit"),
    path("sso/connect", single_sign_on.connect, name="sso-connect"),
    path("join/<int:person_id>/<str:key>", invitations.join, name="join"),
    path("account", own_account.account, name="account"),
    path("tokens", own_account.tokens, name="tokens"),
    path("tokens/<int:token_id>/revoke", own_account.revoke_token, name="token-revoke"),
    path("people", people.people, name="people"),
    path("people/invite", people.invite, name="person-invite"),
    path("people/<int:person_id>/reset", people.reset, name="person-reset"),
    path("people/<int:person_id>/deactivate", people.deactivate, name="person-deactivate"),
    path("people/<int:person_id>/identity", people.set_identity, name="person-identity"),
    path("people/<int:person_id>/role", people.set_role, name="person-role"),
    path("agents/<uuid:agent_id>/share", sharing.share, name="agent-share"),
    path("agents/<uuid:agent_id>/owner", sharing.change_owner, name="agent-owner"),
]
