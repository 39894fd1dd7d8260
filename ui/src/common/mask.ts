/** What the engine shows in place of a secret. In a draft, it stands for the secret in use. */
export const MASK = "********";
