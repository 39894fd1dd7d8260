package lab;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URI;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/**
 * Lets a broker take MSK's IAM tokens, by working each one's Signature Version 4 out again.
 *
 * <p>A key's secret is "secret-of-" and its id. One whose id has ADMIN in it is the user admin, and
 * any other is reader. Each key that logs in is added to the file iam-logins.
 */
public class IamValidator implements AuthenticateCallbackHandler {
    private record Token(String value, String principalName, long lifetimeMs, Long startTimeMs)
            implements OAuthBearerToken {
        @Override
        public Set<String> scope() {
            return Set.of();
        }
    }

    @Override
    public void handle(Callback[] callbacks) throws UnsupportedCallbackException {
        for (Callback callback : callbacks) {
            if (!(callback instanceof OAuthBearerValidatorCallback validation)) {
                throw new UnsupportedCallbackException(callback);
            }
            try {
                validation.token(verify(validation.tokenValue()));
            } catch (Exception refused) {
                validation.error("invalid_token", null, null);
            }
        }
    }

    private static Token verify(String token) throws Exception {
        URI url = new URI(new String(Base64.getUrlDecoder().decode(token), UTF_8));
        Map<String, String> query = new TreeMap<>();
        for (String pair : url.getRawQuery().split("&")) {
            String[] sides = pair.split("=", 2);
            query.put(sides[0], URLDecoder.decode(sides[1], UTF_8));
        }
        String signature = query.remove("X-Amz-Signature");
        query.remove("User-Agent");
        String[] credential = query.get("X-Amz-Credential").split("/", 2);
        String key = credential[0], scope = credential[1], date = query.get("X-Amz-Date");

        String sorted = query.entrySet().stream()
                .map(pair -> pair.getKey() + "=" + URLEncoder.encode(pair.getValue(), UTF_8))
                .collect(Collectors.joining("&"));
        String request = String.join("\n", "GET", "/", sorted, "host:" + url.getHost(), "", "host", hash(""));
        byte[] signed = ("AWS4secret-of-" + key).getBytes(UTF_8);
        for (String word : scope.split("/")) {
            signed = sign(signed, word);
        }
        signed = sign(signed, String.join("\n", "AWS4-HMAC-SHA256", date, scope, hash(request)));

        Instant start = Instant.from(DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmssX").parse(date));
        Instant end = start.plusSeconds(Long.parseLong(query.get("X-Amz-Expires")));
        if (!HexFormat.of().formatHex(signed).equals(signature)
                || !scope.endsWith("/eu-west-1/kafka-cluster/aws4_request")
                || !"kafka-cluster:Connect".equals(query.get("Action"))
                || end.isBefore(Instant.now())) {
            throw new SecurityException();
        }
        Files.writeString(Path.of("iam-logins"), key + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        return new Token(token, key.contains("ADMIN") ? "admin" : "reader", end.toEpochMilli(), start.toEpochMilli());
    }

    private static String hash(String text) throws Exception {
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8)));
    }

    private static byte[] sign(byte[] key, String text) throws Exception {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return mac.doFinal(text.getBytes(UTF_8));
    }

    @Override
    public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {}

    @Override
    public void close() {}
}
