import type { Brokers } from "../api/bindings";
import { TextField } from "./Field";
import { OptionalTls } from "./TlsFields";

interface LiftbridgeFieldsProps {
  brokers: Brokers;
  onChange: (brokers: Brokers) => void;
}

export function LiftbridgeFields({ brokers, onChange }: LiftbridgeFieldsProps) {
  return (
    <>
      <TextField
        label="Brokers"
        placeholder="lift-1:9292, lift-2:9292"
        hint="One is enough, if the others can be reached at the addresses that they advertise."
        value={brokers.addresses.join(", ")}
        onChange={(addresses) => onChange({ ...brokers, addresses: [addresses] })}
      />
      <OptionalTls
        server="liftbridge"
        tls={brokers.tls}
        onChange={(tls) => onChange({ ...brokers, tls })}
      />
    </>
  );
}
