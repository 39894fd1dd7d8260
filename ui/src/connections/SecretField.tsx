import { createContext, use } from "react";

import { Button } from "../common/Button";
import { Choices } from "../common/Inputs";
import { Field, TextField } from "./Field";
import type { Form, SecretEntry } from "./form";

interface Secrets {
  entries: Form["secrets"];
  /** For each slot that is saved or imported, what its empty field stands for. */
  placeholders: Partial<Record<string, string>>;
  /** The slot that takes the focus when the form opens. */
  asksFor?: string;
  enter: (slot: string, entry: SecretEntry) => void;
}

export const SecretsContext = createContext<Secrets | null>(null);

export function useSecrets(): Secrets {
  const secrets = use(SecretsContext);
  if (!secrets) throw new Error("A secret's field must be in a connection's form.");
  return secrets;
}

interface SecretFieldProps {
  slot: string;
  label: string;
  placeholder?: string;
}

export function SecretField({ slot, label, placeholder }: SecretFieldProps) {
  const secrets = useSecrets();
  const { isVariable, text } = secrets.entries[slot] ?? { isVariable: false, text: "" };
  return (
    <TextField
      label={label}
      type={isVariable ? "text" : "password"}
      autoFocus={secrets.asksFor === slot}
      placeholder={isVariable ? "NAME_OF_VARIABLE" : (secrets.placeholders[slot] ?? placeholder)}
      hint={isVariable ? "It is read from the environment that Penstock is started in." : undefined}
      value={text}
      onChange={(text) => secrets.enter(slot, { isVariable, text })}
    >
      <Button
        aria-pressed={isVariable}
        onClick={() => secrets.enter(slot, { isVariable: !isVariable, text: "" })}
      >
        From a variable
      </Button>
    </TextField>
  );
}

const PLACES = { keychain: "Keychain", memory: "Memory" };

interface KeptInProps {
  inMemory: boolean;
  hasKeychain: boolean;
  onChange: (inMemory: boolean) => void;
}

export function KeptIn({ inMemory, hasKeychain, onChange }: KeptInProps) {
  return (
    <Field label="Kept in">
      <Choices
        label="Kept in"
        value={inMemory ? "memory" : "keychain"}
        options={PLACES}
        disabled={hasKeychain ? [] : ["keychain"]}
        onChange={(place) => onChange(place === "memory")}
      />
      <small>
        {!hasKeychain && "No keychain was found on this machine. "}
        {inMemory
          ? "Secrets are forgotten when Penstock quits, and you will have to enter them again."
          : "Your system's keychain keeps the secrets. Penstock writes them nowhere else."}
      </small>
    </Field>
  );
}
