"""The MCP servers on the Settings page."""

from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from designer.connections.finding import check_key
from designer.connections.mcp_servers import tools_of
from designer.definition.requests import OWN_HEADERS, is_header_name
from designer.errors import UserError
from designer.models import Agent, RemoteMcpServer
from designer.outside import guard
from designer.outside.mcp import server_file
from designer.web.forms import NAME_ERRORS, keep_typed_secret
from designer.web.http import Request, admins_only, go_to


class ServerForm(forms.ModelForm):  # type: ignore[type-arg]
    url = forms.CharField(label="Address", max_length=2_000, help_text="Such as https://example.com/mcp.")
    key = forms.CharField(
        required=False,
        max_length=8_000,
        help_text="If it needs one.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    class Meta:
        model = RemoteMcpServer
        fields = ["name", "url", "key", "header"]
        labels = {"header": "Header for the key"}
        error_messages = {"name": NAME_ERRORS}
        help_texts = {
            "name": "What steps call it: letters, digits and hyphens.",
            "header": "Such as X-API-Key. Leave it empty to send the key as a bearer token.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        keep_typed_secret(self, "key")
        self.saved = self.instance.read_secrets() if self.instance.pk else None
        if self.instance.pk:
            del self.fields["name"]  # steps name it
        if self.saved:
            self.fields["url"].required = False
            self.fields["url"].help_text = f"Leave it empty to keep the saved one, at {self.instance.host}."
            self.fields["key"].help_text = "Leave it empty to keep the saved key. A new address needs its key again."

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        with suppress(UserError):
            if name in server_file.entries():
                raise forms.ValidationError(f"{server_file.VARIABLE} has a server of this name. Choose another.")
        return name

    def clean_header(self) -> str:
        header: str = self.cleaned_data["header"]
        if header and (not is_header_name(header) or header.lower() in OWN_HEADERS):
            raise forms.ValidationError("Write only the header’s name, such as X-API-Key.")
        return header

    def clean(self) -> None:
        from designer.outside.http import web_address

        if self.errors:
            return
        url, key = self.cleaned_data["url"], self.cleaned_data["key"]
        if self.saved and not url:
            url, key = self.saved[0], key or self.saved[1]
        try:
            address = web_address(url)
            check_key(key, "The key")
            if key and address.scheme != "https" and not guard.is_listed(address.host, address.port or 80):
                raise UserError(
                    "A key is not sent unencrypted. Start the address with https://. For a server on your own "
                    "network, list its host in BRANCHLINE_PRIVATE_HOSTS."
                )
        except UserError as error:
            raise forms.ValidationError(str(error)) from None
        self.instance.set_secrets(url, key if self.cleaned_data["header"] else key.removeprefix("Bearer "))


def listing() -> dict[str, Any]:
    """For the Settings page. Nothing is started or called."""
    context: dict[str, Any] = {"mcp_saved": RemoteMcpServer.objects.all(), "mcp_listed": []}
    try:
        entries = server_file.entries()
    except UserError as error:
        return context | {"mcp_problem": str(error)}
    for name, entry in entries.items():
        try:
            server = server_file.server_from(name, entry)
            where = server.command or urlsplit(server.url).hostname
            context["mcp_listed"].append({"name": name, "where": where})
        except (UserError, ValueError) as error:
            context["mcp_listed"].append({"name": name, "problem": str(error)})
    return context


@require_http_methods(["GET", "POST"])
@sensitive_post_parameters("key", "url")
@admins_only
def edit_server(request: Request, pk: int | None = None) -> HttpResponse:
    server = get_object_or_404(RemoteMcpServer, pk=pk) if pk else RemoteMcpServer()
    title = f"Edit {server.name}" if pk else "Add an MCP server"
    form = ServerForm(request.POST if request.method == "POST" else None, instance=server)
    if form.is_valid():
        messages.success(request, f"Saved {form.save().name}. Press Show tools to try it.")
        return go_to(request, reverse("settings"))
    status = 422 if request.method == "POST" else 200
    return render(request, "designer/connections/_mcp_form.html", {"title": title, "form": form}, status=status)


@require_http_methods(["GET", "POST"])
@admins_only
def remove_server(request: Request, pk: int) -> HttpResponse:
    server = get_object_or_404(RemoteMcpServer, pk=pk)
    if request.method == "POST":
        server.delete()
        messages.success(request, f"Removed {server.name} and its key.")
        return go_to(request, reverse("settings"))
    agents = (
        Agent.objects.filter(archived_at=None).exclude(revision=None).values_list("revision__definition", flat=True)
    )
    using = sum(any(_uses(step, server.name) for step in document.get("steps") or ()) for document in agents.iterator())
    context = {"title": f"Remove {server.name}?", "using": using}
    return render(request, "designer/connections/_mcp_remove.html", context)


def _uses(step: Any, name: str) -> bool:
    return isinstance(step, dict) and step.get("server") == name


@require_POST
@admins_only
def show_tools(request: Request) -> HttpResponse:
    name = request.POST.get("name", "")
    context: dict[str, Any] = {"title": f"The tools of {name}"}
    try:
        context["tools"] = tools_of(name, fresh=True).values()
    except UserError as error:
        context["problem"] = str(error)
    return render(request, "designer/connections/_mcp_tools.html", context)
