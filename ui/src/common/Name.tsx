import { printable } from "./format";

const TAIL = 10;

/** A name that is cut in the middle when space runs out: long ones often differ only at the end. */
export function Name({ text: name }: { text: string }) {
  const text = printable(name);
  const letters = Array.from(text);
  if (letters.length <= TAIL * 2)
    return (
      <span className="clip" title={text}>
        {text}
      </span>
    );
  return (
    <span className="long-name" title={text}>
      <span className="clip">{letters.slice(0, -TAIL).join("")}</span>
      <span>{letters.slice(-TAIL).join("")}</span>
    </span>
  );
}
