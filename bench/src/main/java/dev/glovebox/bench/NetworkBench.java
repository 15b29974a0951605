package dev.glovebox.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The same curl, in a sandbox behind the gateway and in a bare one that is routed. */
final class NetworkBench {
    private static final String PROXY_ADDRESS = "203.0.113.5";
    private static final int ROUNDS = 3;
    /** Each about a few seconds' worth. */
    private static final int OUR_REQUESTS = 8000;

    private static final int THEIR_REQUESTS = 1200;

    private record Client(String name, String ours, String theirs) {}

    private NetworkBench() {}

    static List<Row> run(Lab lab) throws Exception {
        try (Website site = new Website(lab.newDirectory());
                Server server = lab.serve("--pool", 0, "--trust-ca", site.certificate());
                BareRunsc peer = lab.peer()) {
            Files.copy(site.certificate(), peer.work().resolve("ca.pem"));
            String routed = peer.startRouted();
            Api.Box open = server.api().create();
            List<Row> rows = new ArrayList<>();
            for (String scheme : List.of("https", "http")) {
                String curl = "curl -fsSo /dev/null " + scheme + "://" + Website.NAME + "/large";
                Row row = new Row("download through the gateway, " + scheme, "the same guest, routed", "MiB/s", 0.8);
                rows.add(row.inTurns(
                        1,
                        ROUNDS,
                        () -> row.ours.rate(Website.LARGE_MEBIBYTES, () -> open.run("sh", "-c", curl)),
                        () -> row.theirs.rate(
                                Website.LARGE_MEBIBYTES,
                                () -> peer.exec(routed, "sh", "-c", curl + aimedAt(Website.ADDRESS)))));
            }

            Api.Box brokered = server.api().create(Website.brokered());
            Process proxy = startProxy(lab, site);
            try {
                for (Client client : List.of(
                        new Client("curl", many(OUR_REQUESTS), many(THEIR_REQUESTS) + aimedAt(PROXY_ADDRESS)),
                        new Client(
                                "a light client",
                                light(OUR_REQUESTS, Website.NAME, "$SSL_CERT_FILE"),
                                light(THEIR_REQUESTS, PROXY_ADDRESS, "ca.pem")))) {
                    Row row = new Row(
                            "brokered HTTPS requests by " + client.name(),
                            "mitmproxy adding the same header",
                            "requests/s",
                            5);
                    rows.add(row.inTurns(
                            2,
                            ROUNDS,
                            () -> requests(row.ours, site, OUR_REQUESTS, () -> brokered.run("sh", "-c", client.ours())),
                            () -> requests(
                                    row.theirs,
                                    site,
                                    THEIR_REQUESTS,
                                    () -> peer.exec(routed, "sh", "-c", client.theirs()))));
                }
            } finally {
                proxy.destroy();
            }
            return rows;
        }
    }

    /** Over eight connections, which are kept. */
    static String many(int count) {
        return "seq 8 | xargs -P 8 -I + curl -fs --http1.1 'https://%s/[1-%d]' >/dev/null"
                .formatted(Website.NAME, count / 8);
    }

    /** The same with a few system calls for each. curl makes so many that under gVisor it takes more CPU than the gateway. */
    private static String light(int count, String host, String authorities) {
        return """
        exec python3 -c '
        import socket, ssl, sys
        tls = ssl.create_default_context(cafile=sys.argv[1])
        links = [tls.wrap_socket(socket.create_connection(("%s", 443)), server_hostname="%s") for _ in range(8)]
        for _ in range(%d):
            for link in links:
                link.sendall(b"GET / HTTP/1.1\\r\\nHost: %2$s\\r\\n\\r\\n")
            for link in links:
                reply = b""
                while not reply.endswith(b"{}"):
                    reply += link.recv(4096) or sys.exit("it closed")
        ' "%s\"""".formatted(host, Website.NAME, count / 8, authorities);
    }

    private static String aimedAt(String address) {
        return " --cacert ca.pem --resolve %s:443:%s --resolve %1$s:80:%2$s".formatted(Website.NAME, address);
    }

    private static void requests(Samples samples, Website site, int count, Samples.Work work) throws Exception {
        long before = site.authorized();
        samples.rate(count, work);
        if (site.authorized() - before != count) {
            throw new IOException(
                    "only " + (site.authorized() - before) + " of " + count + " requests came with the key");
        }
    }

    private static Process startProxy(Lab lab, Website site) throws IOException, InterruptedException {
        Process proxy = Lab.program(List.of(
                        System.getProperty("glovebox.mitmdump"),
                        "--quiet",
                        "--mode",
                        "reverse:https://" + Website.NAME + "@" + PROXY_ADDRESS + ":443",
                        "--certs",
                        site.identity(),
                        "--modify-headers",
                        "/~q/Authorization/" + Website.KEY,
                        "--set",
                        "confdir=" + lab.newDirectory(),
                        "--set",
                        "block_global=false",
                        "--set",
                        "ssl_verify_upstream_trusted_ca=" + site.certificate()))
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        while (Lab.run("ss", "-Hltn", "src", PROXY_ADDRESS).isEmpty()) {
            if (proxy.waitFor(200, TimeUnit.MILLISECONDS)) {
                throw new IOException("mitmproxy did not start");
            }
        }
        return proxy;
    }
}
