import "./configs.css";

import { keepPreviousData, useMutation } from "@tanstack/react-query";
import { FileUp } from "lucide-react";
import { useState } from "react";

import { call, pick } from "../api/backend";
import type { ConfigDraft, ConnectionView } from "../api/bindings";
import { problemOf } from "../api/failure";
import { useBackend } from "../api/queries";
import { Button } from "../common/Button";
import { Callout, ProblemCallout } from "../common/DataState";
import { closeDialog, Dialog, openDialog } from "../common/Dialog";
import { Choices } from "../common/Inputs";
import { Field, TextField } from "../connections/Field";
import { Target } from "../repairs/Plan";
import { ConfigReview } from "./ConfigReview";
import { SettingsForm } from "./SettingsForm";
import { CLASS, parse, type Values, withValue } from "./values";

export interface Editing {
  connection: ConnectionView;
  /** The config as it was opened. */
  opened: ConfigDraft;
  values: Values;
}

export function ConfigEditor({ connection, opened, values: initial }: Editing) {
  const [values, setValues] = useState(initial);
  // Validating can make a plugin log in somewhere, so a half-typed value is never sent.
  const [checked, setChecked] = useState(initial);
  const [json, setJson] = useState<{ text: string; error?: string } | null>(null);
  const validation = useBackend(
    "validate_config",
    { draft: { ...opened, values: checked } },
    { enabled: Boolean(checked[CLASS]), placeholderData: keepPreviousData, gcTime: 0 },
  );
  const settings = validation.data ?? [];
  const show = (values: Values) => ({ text: JSON.stringify(values, null, 2) });
  const replace = (values: Values) => {
    setValues(values);
    setChecked(values);
    setJson(json && show(values));
  };
  const typeJson = (text: string) => {
    try {
      setValues(parse(text));
      setJson({ text });
    } catch (error) {
      setJson({ text, error: error instanceof Error ? error.message : "It is not JSON." });
    }
  };
  const creates = opened.replaces === null;
  const importing = useMutation({
    mutationFn: async () => {
      const path = await pick();
      return path ? call("read_config_file", { path }) : null;
    },
    onSuccess: (file) => {
      if (file) replace(creates ? file.values : { ...file.values, name: opened.values.name ?? "" });
    },
  });
  const review = () => {
    const editing = { connection, opened, values };
    const edit = (to: Editing) => openDialog(<ConfigEditor {...to} />);
    if (!json?.error) openDialog(<ConfigReview editing={editing} edit={edit} />);
  };
  const failure = importing.error ?? validation.error;
  // The form shows each objection beside its field, and has no field for these two.
  const objections = settings.filter(
    ({ key, errors }) =>
      errors.length > 0 && (json !== null || (["name", CLASS].includes(key) && checked[key])),
  );

  return (
    <Dialog title={creates ? "New connector" : `Edit ${opened.opened ?? ""}`} tall wide>
      <div className="dialog-body stack">
        <Target connection={connection}>
          <Choices
            label="View"
            value={json ? "json" : "form"}
            options={{ form: "Form", json: "JSON" }}
            disabled={json?.error ? ["form"] : []}
            onChange={(view) => setJson(view === "json" ? show(values) : null)}
          />
        </Target>
        <div className="config-editor stack" onBlur={() => setChecked(values)}>
          {failure && <ProblemCallout problem={problemOf(failure)} />}
          {importing.data && importing.data.ignored.length > 0 && (
            <Callout tone="warn">
              Not applied from the file: {importing.data.ignored.join(", ")}.
            </Callout>
          )}
          {json ? (
            <textarea
              className="input code"
              aria-label="Config as JSON"
              spellCheck={false}
              value={json.text}
              onChange={(event) => typeJson(event.target.value)}
            />
          ) : (
            <>
              {creates && (
                <TextField
                  label="Name"
                  value={values.name ?? ""}
                  onChange={(name) => setValues(withValue(values, "name", name))}
                />
              )}
              <PluginField
                connection={connection}
                value={values[CLASS] ?? ""}
                onChange={(to) => replace(withValue(values, CLASS, to))}
              />
              {values[CLASS] && (
                <SettingsForm settings={settings} values={values} onChange={setValues} />
              )}
            </>
          )}
          {json?.error && (
            <small className="bad wrap" role="alert">
              {json.error}
            </small>
          )}
          {objections.map(({ key, errors }) => (
            <small key={key} className="bad wrap" role="alert">
              <code>{key}</code>: {errors.join(" ")}
            </small>
          ))}
        </div>
      </div>
      <div className="dialog-foot row">
        <Button icon={FileUp} onClick={() => importing.mutate()}>
          Import file…
        </Button>
        <span className="spacer quiet">
          {validation.isFetching &&
            connection.traits.checks_configs &&
            "The worker is checking it…"}
        </span>
        <Button onClick={closeDialog}>Cancel</Button>
        <Button look="primary" aria-disabled={Boolean(json?.error)} onClick={review}>
          Review…
        </Button>
      </div>
    </Dialog>
  );
}

function PluginField({
  connection: { id, traits },
  value,
  onChange,
}: {
  connection: ConnectionView;
  value: string;
  onChange: (to: string) => void;
}) {
  const plugins = useBackend("plugins", { connection: id }, { enabled: traits.checks_configs });
  const classes = new Set([value, ...(plugins.data ?? []).map((plugin) => plugin.class)]);
  return (
    <Field label="Plugin">
      <select
        className="input"
        aria-label="Plugin"
        disabled={!traits.checks_configs}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      >
        {[...classes].map((name) => (
          <option key={name} value={name}>
            {name || "Choose a plugin"}
          </option>
        ))}
      </select>
      {plugins.error && <small className="wrap">{problemOf(plugins.error).message}</small>}
    </Field>
  );
}
