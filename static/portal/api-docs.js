const panel = document.getElementById("swagger-ui");

SwaggerUIBundle({
  ...JSON.parse(document.getElementById("swagger-settings").textContent),
  domNode: panel,
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = panel.dataset.csrfToken;
    return request;
  },
});
