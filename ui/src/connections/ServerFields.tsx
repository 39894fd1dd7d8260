import { useMutation } from "@tanstack/react-query";
import { FileUp } from "lucide-react";

import { call, pick } from "../api/backend";
import type { ClientConfigPreview } from "../api/bindings";
import { problemOf } from "../api/failure";
import { Button } from "../common/Button";
import { Callout, ProblemCallout } from "../common/DataState";
import { count } from "../common/format";
import { AwsFields } from "./AwsFields";
import { LoginFields, TransportFields, transportSummary } from "./EndpointFields";
import { Fold, TextField } from "./Field";
import { type Form, withClientConfig } from "./form";
import { KafkaFields, kafkaSummary } from "./KafkaFields";
import { KubernetesFields } from "./KubernetesFields";
import { LiftbridgeFields } from "./LiftbridgeFields";

interface ServerFieldsProps {
  form: Form;
  change: (fields: Partial<Form>) => void;
  /** A secret is missing or was refused, so every one is in sight. */
  unfolded: boolean;
}

/** The three servers of a connection. */
export function ServerFields({ form, change, unfolded }: ServerFieldsProps) {
  const importing = useMutation({
    mutationFn: async () => {
      const path = await pick();
      return path ? { path, preview: await call("preview_client_config", { path }) } : null;
    },
    onSuccess: (file) => {
      if (file) change(withClientConfig(form, file.path, file.preview));
    },
  });
  const fold = (title: string, summary: string[]) => ({
    title,
    summary,
    startsOpen: unfolded && summary.length > 0,
  });
  const endpoint = (server: "connect" | "registry") => ({
    server,
    endpoint: form[server],
    onChange: (to: Form["connect"]) => change({ [server]: to }),
  });
  const registryLogin = form.registry.login.method === "none" ? [] : ["login"];
  const kubernetes = (
    <KubernetesFields place={form.kubernetes} onChange={(kubernetes) => change({ kubernetes })} />
  );
  if (form.kind === "numaflow") return kubernetes;
  if (form.kind === "liftbridge")
    return (
      <LiftbridgeFields
        brokers={form.liftbridge}
        onChange={(liftbridge) => change({ liftbridge })}
      />
    );
  return (
    <>
      {form.kind === "strimzi" ? (
        kubernetes
      ) : form.kind === "msk" ? (
        <AwsFields aws={form.msk} onChange={(msk) => change({ msk })} />
      ) : (
        <>
          <TextField
            label="Worker URLs"
            placeholder="http://connect-1:8083, http://connect-2:8083"
            hint="Kafka Connect's REST API. With several, the next is used when one is down."
            value={form.connect.urls.join(", ")}
            onChange={(urls) => change({ connect: { ...form.connect, urls: [urls] } })}
          />
          <LoginFields {...endpoint("connect")} />
          <Fold {...fold("TLS, headers and proxy", transportSummary(form.connect))}>
            <TransportFields {...endpoint("connect")} />
          </Fold>
        </>
      )}

      <TextField
        label="Kafka servers"
        placeholder="kafka-1:9092, kafka-2:9092"
        hint="Optional bootstrap servers. They add sink lag and the console."
        value={form.kafka.bootstrap.join(", ")}
        onChange={(servers) => change({ kafka: { ...form.kafka, bootstrap: [servers] } })}
      >
        <Button icon={FileUp} onClick={() => importing.mutate()}>
          Import client config…
        </Button>
      </TextField>
      {importing.error && <ProblemCallout problem={problemOf(importing.error)} />}
      {form.imported && <Imported {...form.imported} />}
      <Fold {...fold("Kafka security", kafkaSummary(form.kafka))}>
        <KafkaFields kafka={form.kafka} onChange={(kafka) => change({ kafka })} />
      </Fold>

      <TextField
        label="Schema registry"
        placeholder="http://registry:8081"
        hint="Optional. It decodes Avro, Protobuf and JSON Schema records."
        value={form.registry.urls.join(", ")}
        onChange={(urls) => change({ registry: { ...form.registry, urls: [urls] } })}
      />
      <Fold {...fold("Registry security", [...registryLogin, ...transportSummary(form.registry)])}>
        <LoginFields {...endpoint("registry")} />
        <TransportFields {...endpoint("registry")} />
      </Fold>
    </>
  );
}

function Imported({ path, preview }: { path: string; preview: ClientConfigPreview }) {
  const { secrets, ignored } = preview;
  return (
    <Callout tone={ignored.length ? "warn" : "quiet"}>
      <p>
        Filled in from {path}
        {secrets.length > 0 && `, with ${count(secrets.length, "secret")}`}.{" "}
        {ignored.length ? <b>Left out:</b> : "All of it was understood."}
      </p>
      {ignored.map(({ key, why }) => (
        <p key={key}>
          <code>{key}</code> <span className="quiet">{why}</span>
        </p>
      ))}
    </Callout>
  );
}
