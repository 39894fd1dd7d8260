// The fields of a server that speaks HTTP: Connect, or the schema registry.
import type { Endpoint } from "../api/bindings";
import { Choices } from "../common/Inputs";
import { Field, TextField } from "./Field";
import { PairsField } from "./PairsField";
import { SecretField } from "./SecretField";
import { TlsFields, tlsSummary } from "./TlsFields";

const METHODS = { none: "None", basic: "Basic", bearer: "Bearer token" };

interface EndpointProps {
  server: "connect" | "registry";
  endpoint: Endpoint;
  onChange: (endpoint: Endpoint) => void;
}

export function LoginFields({ server, endpoint, onChange }: EndpointProps) {
  const { login } = endpoint;
  return (
    <>
      <Field label="Login">
        <Choices
          label="Login"
          value={login.method}
          options={METHODS}
          onChange={(method) =>
            onChange({ ...endpoint, login: method === "basic" ? { method, user: "" } : { method } })
          }
        />
      </Field>
      {login.method === "basic" && (
        <TextField
          label="User"
          value={login.user}
          onChange={(user) => onChange({ ...endpoint, login: { ...login, user } })}
        />
      )}
      {login.method !== "none" && (
        <SecretField slot={server} label={login.method === "basic" ? "Password" : "Token"} />
      )}
    </>
  );
}

export function transportSummary({ tls, headers, proxy }: Endpoint): string[] {
  return [tlsSummary(tls), headers.length ? ["headers"] : [], proxy?.url ? ["proxy"] : []].flat();
}

export function TransportFields({ server, endpoint, onChange }: EndpointProps) {
  const proxy = endpoint.proxy ?? { url: "", user: null };
  return (
    <>
      <TlsFields
        server={server}
        tls={endpoint.tls}
        onChange={(tls) => onChange({ ...endpoint, tls })}
      />
      <PairsField
        label="Headers"
        server={server}
        noun="header"
        example="X-Tenant"
        pairs={endpoint.headers}
        onChange={(headers) => onChange({ ...endpoint, headers })}
      />
      <TextField
        label="Proxy"
        placeholder="http://proxy:3128"
        value={proxy.url}
        onChange={(url) => onChange({ ...endpoint, proxy: { ...proxy, url } })}
      />
      {proxy.url && (
        <TextField
          label="Proxy user"
          placeholder="None"
          value={proxy.user ?? ""}
          onChange={(user) => onChange({ ...endpoint, proxy: { ...proxy, user: user || null } })}
        />
      )}
      {proxy.url && proxy.user && <SecretField slot={`${server}.proxy`} label="Proxy password" />}
    </>
  );
}
