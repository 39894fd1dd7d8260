// The connection form's state, and its translation to and from the engine's settings. The engine
// does the checking, and drops the servers that have no address.
import type {
  Aws,
  Brokers,
  ClientConfigPreview,
  Colour,
  ConnectionView,
  Draft,
  Endpoint,
  Environment,
  KafkaSettings,
  Kubernetes,
  Pair,
  Settings,
  System,
  Tls,
} from "../api/bindings";

export const ENVIRONMENTS: Record<Environment, string> = {
  production: "Production",
  staging: "Staging",
  development: "Development",
};

export const COLOURS: Colour[] = ["red", "amber", "green", "teal", "blue", "violet", "grey"];

const USUAL_COLOURS: Record<Environment, Colour> = {
  production: "red",
  staging: "amber",
  development: "blue",
};

export const USUAL_TLS: Tls = { ca: null, certificate: null, key: null, verify: "full" };

const NO_ENDPOINT: Endpoint = {
  urls: [],
  login: { method: "none" },
  tls: USUAL_TLS,
  headers: [],
  proxy: null,
};

const NO_AWS: Aws = {
  region: "",
  login: { method: "profile", name: "" },
  endpoint: null,
  counts_tasks: true,
};

const NO_KUBERNETES: Kubernetes = { kubeconfig: null, context: "", namespaces: [] };

export const SYSTEMS: Record<System["kind"], string> = {
  connect: "Kafka Connect",
  msk: "MSK Connect",
  strimzi: "Strimzi",
  numaflow: "Numaflow",
  liftbridge: "Liftbridge",
};

const NO_KAFKA: KafkaSettings = {
  bootstrap: [],
  tls: null,
  sasl: null,
  properties: [],
  client_config: null,
};

/** A secret as it is typed, or the name of the environment variable that has it. */
export interface SecretEntry {
  isVariable: boolean;
  text: string;
}

export interface Form extends Pick<
  Settings,
  "name" | "environment" | "colour" | "read_only" | "commit_interval_seconds"
> {
  /** What was typed for each kind is kept while another is chosen. */
  kind: System["kind"];
  connect: Endpoint;
  msk: Aws;
  kubernetes: Kubernetes;
  liftbridge: Brokers;
  kafka: KafkaSettings;
  registry: Endpoint;
  /** By slot. */
  secrets: Partial<Record<string, SecretEntry>>;
  inMemory: boolean;
  /** The client config that was imported. Its secrets are read from it when the form is saved. */
  imported: { path: string; preview: ClientConfigPreview } | null;
}

export function needsLogin({ trouble }: ConnectionView): boolean {
  return trouble === "secret-missing" || trouble === "login-refused";
}

export function whyNotWritable({ read_only }: ConnectionView): string | null {
  return read_only ? "This connection is read-only." : null;
}

export function formOf(settings?: Settings): Form {
  const system = settings?.system;
  const sources = Object.entries(settings?.secrets ?? {});
  const variables = sources.flatMap(([slot, from]): [string, SecretEntry][] =>
    from.source === "environment" ? [[slot, { isVariable: true, text: from.variable }]] : [],
  );
  return {
    name: settings?.name ?? "",
    environment: settings?.environment ?? "development",
    colour: settings?.colour ?? USUAL_COLOURS.development,
    read_only: settings?.read_only ?? false,
    commit_interval_seconds: settings?.commit_interval_seconds ?? null,
    kind: system?.kind ?? "connect",
    connect: system?.kind === "connect" ? system : NO_ENDPOINT,
    msk: system?.kind === "msk" ? system : NO_AWS,
    kubernetes: system && "context" in system ? system : NO_KUBERNETES,
    liftbridge: system?.kind === "liftbridge" ? system : { addresses: [], tls: null },
    kafka: settings?.kafka ?? NO_KAFKA,
    registry: settings?.schema_registry ?? NO_ENDPOINT,
    secrets: Object.fromEntries(variables),
    inMemory: sources.some(([, from]) => from.source === "memory"),
    imported: null,
  };
}

/** The colour follows the environment until somebody picks another. */
export function withEnvironment(form: Form, environment: Environment): Form {
  const isUsual = form.colour === USUAL_COLOURS[form.environment];
  return { ...form, environment, colour: isUsual ? USUAL_COLOURS[environment] : form.colour };
}

/** The file replaces the settings and secrets that it has, and leaves the others. */
export function withClientConfig(form: Form, path: string, preview: ClientConfigPreview): Form {
  const { kafka, schema_registry: registry } = preview;
  const isKept = ([slot]: [string, unknown]) => !preview.secrets.includes(slot);
  return {
    ...form,
    kafka: { ...kafka, bootstrap: kafka.bootstrap.length ? kafka.bootstrap : form.kafka.bootstrap },
    registry: registry ?? form.registry,
    secrets: Object.fromEntries(Object.entries(form.secrets).filter(isKept)),
    imported: { path, preview },
  };
}

function filled(pairs: Pair[]): Pair[] {
  return pairs.filter(({ name, value }) => name.trim() !== "" || value !== "");
}

function tidied(endpoint: Endpoint): Endpoint {
  const { headers, proxy } = endpoint;
  return { ...endpoint, headers: filled(headers), proxy: proxy?.url.trim() ? proxy : null };
}

export function usesKafka({ kind }: Form): boolean {
  return kind !== "numaflow" && kind !== "liftbridge";
}

function systemOf({ kind, connect, msk, kubernetes, liftbridge }: Form): System {
  if (kind === "liftbridge") return { ...liftbridge, kind };
  if (kind === "connect") return { ...tidied(connect), kind };
  return kind === "msk" ? { ...msk, kind } : { ...kubernetes, kind };
}

export function draftOf(form: Form, original: Pick<Draft, "id" | "copy_of">): Draft {
  const { name, environment, colour, read_only, commit_interval_seconds, kafka } = form;
  const draft: Draft = {
    ...original,
    secrets: {},
    secrets_from: form.imported?.path ?? null,
    in_memory: form.inMemory,
    settings: {
      name,
      environment,
      colour,
      read_only,
      commit_interval_seconds,
      system: systemOf(form),
      kafka: usesKafka(form) ? { ...kafka, properties: filled(kafka.properties) } : null,
      schema_registry: usesKafka(form) ? tidied(form.registry) : null,
      secrets: {},
    },
  };
  for (const [slot, entry] of Object.entries(form.secrets)) {
    if (entry?.isVariable)
      draft.settings.secrets[slot] = { source: "environment", variable: entry.text };
    else if (entry?.text) draft.secrets[slot] = entry.text;
  }
  return draft;
}

/** Whether saving it puts a secret in the keychain or in memory. */
export function bringsSecrets({ secrets, secrets_from, settings }: Draft): boolean {
  const { system, kafka, schema_registry } = settings;
  // The engine decides which of these values are secrets.
  const headers = system.kind === "connect" ? system.headers : [];
  const pairs = [headers, kafka?.properties ?? [], schema_registry?.headers ?? []].flat();
  return (
    Object.keys(secrets).length > 0 || secrets_from !== null || pairs.some(({ value }) => value)
  );
}
