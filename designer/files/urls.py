from django.urls import path

from designer.files import views

urlpatterns = [
    path("documents", views.documents, name="documents"),
    path("documents/upload", views.upload, name="documents-upload"),
    path("documents/picker", views.picker, name="documents-picker"),
    path("documents/<uuid:file_id>", views.document, name="document"),
    path("documents/<uuid:file_id>/delete", views.delete, name="document-delete"),
    path("documents/<uuid:file_id>/pages/<int:number>.png", views.page_image, name="document-page-image"),
    path("files/<uuid:file_id>", views.download, name="file-download"),
    path("files/<uuid:file_id>/preview", views.file_preview, name="file-preview"),
]
