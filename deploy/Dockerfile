FROM python:3.11-bookworm
WORKDIR /opt/tillwatch
COPY requirements requirements
RUN pip install --no-cache-dir --no-deps -r requirements/run.txt -r requirements/mysql.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . && useradd --system --create-home --home-dir /var/lib/tillwatch tillwatch
USER tillwatch
WORKDIR /var/lib/tillwatch
ENV TILLWATCH_HOME=/var/lib/tillwatch
ENTRYPOINT ["tillwatch"]
CMD ["serve", "--host", "0.0.0.0"]
