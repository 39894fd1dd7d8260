import type { Kubernetes } from "../api/bindings";
import { problemOf } from "../api/failure";
import { ONCE, useBackend } from "../api/queries";
import { FileField, SelectField, TextField } from "./Field";

interface KubernetesFieldsProps {
  place: Kubernetes;
  onChange: (place: Kubernetes) => void;
}

export function KubernetesFields({ place, onChange }: KubernetesFieldsProps) {
  const { data, error } = useBackend("kube_contexts", { kubeconfig: place.kubeconfig }, ONCE);
  const contexts = data ?? [];
  const named = (wanted: string) => contexts.find(({ name }) => name === wanted);
  const [chosen, typed] = [named(place.context), place.namespaces.join(", ")];
  // The namespace follows the context until somebody types another.
  const choose = (context: string) => {
    const follows = typed === "" || typed === chosen?.namespace;
    const namespaces = follows ? [named(context)?.namespace ?? ""] : place.namespaces;
    onChange({ ...place, context, namespaces });
  };
  return (
    <>
      <FileField
        label="Kubeconfig"
        placeholder="kubectl's own"
        value={place.kubeconfig}
        onChange={(kubeconfig) => onChange({ ...place, kubeconfig })}
      />
      <SelectField
        label="Context"
        placeholder="Choose a context"
        value={place.context}
        options={contexts.map(({ name, is_current }) => [
          name,
          is_current ? `${name} (current)` : name,
        ])}
        hint={chosen?.server ?? "Its login is used as it is, with any plugin that it names."}
        error={error && problemOf(error).message}
        onChange={choose}
      />
      <TextField
        label="Namespaces"
        placeholder="kafka, streams"
        hint="* stands for all, which takes rights across the cluster."
        value={typed}
        onChange={(namespaces) => onChange({ ...place, namespaces: [namespaces] })}
      />
    </>
  );
}
