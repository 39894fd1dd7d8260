type Fields = (string | null)[];

export function searchable(...fields: Fields): string {
  return fields.join("\n").toLowerCase();
}

/** A test for whether each word typed occurs in a `searchable` text, whatever its case. */
export function finder(typed: string): (text: string) => boolean {
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}

/** The same, for fields as they are. */
export function matcher(typed: string): (...fields: Fields) => boolean {
  const matches = finder(typed);
  return (...fields) => !typed || matches(searchable(...fields));
}
