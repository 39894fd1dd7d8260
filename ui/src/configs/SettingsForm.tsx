import { Plus, X } from "lucide-react";
import { useId, useState } from "react";

import type { Setting } from "../api/bindings";
import { Button } from "../common/Button";
import { matcher } from "../common/search";
import { CLASS, grouped, type Values, withoutTags, withValue } from "./values";

interface SettingsFormProps {
  settings: Setting[];
  values: Values;
  onChange: (values: Values) => void;
}

/** What is set or matters shows at once. The search finds the rest, and adds a key of any name. */
export function SettingsForm({ settings, values, onChange }: SettingsFormProps) {
  const [search, setSearch] = useState("");
  // A row that has been edited stays when its error or its value goes.
  const [touched, setTouched] = useState<string[]>([]);
  const [sought, matches] = [search.trim(), matcher(search)];
  const isShown = ({ key, required, important, errors }: Setting) =>
    !["name", CLASS].includes(key) &&
    (sought
      ? matches(key)
      : key in values || touched.includes(key) || required || important || errors.length > 0);
  const set = (key: string, value: string | null) => {
    setTouched([...touched.filter((other) => other !== key), key]);
    onChange(withValue(values, key, value));
  };
  const isNew = sought !== "" && !(sought in values) && !settings.some(({ key }) => key === sought);
  return (
    <>
      <div className="row">
        <input
          className="input"
          aria-label="Find or add a key"
          placeholder="Find or add a key"
          spellCheck={false}
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
        {isNew && (
          <Button icon={Plus} onClick={() => set(sought, "")}>
            Add key
          </Button>
        )}
      </div>
      {grouped(settings, Object.keys(values)).map(
        ([group, all]) =>
          all.some(isShown) && (
            <section key={group} className="stack" aria-label={group}>
              <h3>{group}</h3>
              {all.filter(isShown).map((setting) => (
                <Row
                  key={setting.key}
                  setting={setting}
                  value={values[setting.key]}
                  onChange={(value) => set(setting.key, value)}
                />
              ))}
            </section>
          ),
      )}
    </>
  );
}

interface RowProps {
  setting: Setting;
  value?: string;
  onChange: (value: string | null) => void;
}

function Row({ setting, value, onChange }: RowProps) {
  const { key, required, secret, choices, errors, documentation } = setting;
  const id = useId();
  // An input would drop the line breaks of a query or a key.
  const Input = value?.includes("\n") ? "textarea" : "input";
  return (
    <div className="setting">
      <label className="code wrap" htmlFor={id}>
        {key}
      </label>
      <div className="stack">
        <Input
          id={id}
          className="input code"
          type={secret ? "password" : "text"}
          list={choices.length > 0 ? `${id}-choices` : undefined}
          spellCheck={false}
          autoComplete="off"
          aria-invalid={errors.length > 0}
          placeholder={
            value === undefined ? (setting.default ?? (required ? "Required" : "")) : "Empty"
          }
          value={value ?? ""}
          onChange={(event) => onChange(event.target.value)}
        />
        <datalist id={`${id}-choices`}>
          {choices.map((choice) => (
            <option key={choice} value={choice} />
          ))}
        </datalist>
        {errors.length > 0 && (
          <small className="bad wrap" role="alert">
            {errors.join(" ")}
          </small>
        )}
        {documentation && (
          <small className="quiet documentation">{withoutTags(documentation)}</small>
        )}
      </div>
      {value !== undefined && (
        <Button look="plain" icon={X} aria-label={`Remove ${key}`} onClick={() => onChange(null)} />
      )}
    </div>
  );
}
