// Follows a running report over a WebSocket.
{
  const RETRY_MS = 2000;
  const report = () => document.getElementById("report");
  const announce = () => {
    const text = report().querySelector(".headline").textContent;
    const announcer = document.getElementById("announcer");
    if (announcer.textContent !== text) announcer.textContent = text;
  };

  // Whatever closes the socket (the end of the run, a restart, a proxy without WebSockets), the page is read again.
  async function catchUp() {
    try {
      await htmx.ajax("GET", location.pathname, { target: "#report", select: "#report", swap: "outerHTML" });
    } catch {
      // The server is away, and the toast says so.
    }
    announce();
    if (report().dataset.socket) setTimeout(follow, RETRY_MS);
  }

  function follow() {
    const address = new URL(report().dataset.socket, location.href.replace(/^http/, "ws"));
    const socket = new WebSocket(address);
    socket.onclose = catchUp;
    socket.onmessage = ({ data }) => {
      const { finished, html } = JSON.parse(data);
      if (finished) return;
      htmx.swap(report(), html, { swapStyle: "innerHTML" });
      announce();
    };
  }

  if (report().dataset.socket) follow();
}
