from django.http import HttpResponse
from django.utils.http import content_disposition_header


def download(filename: str, kind: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=filename)
    response = HttpResponse(content_type=f"{kind}; charset=utf-8", headers={"Content-Disposition": disposition})
    if kind == "text/csv":
        response.write("\ufeff")  # by which Excel knows UTF-8
    return response
