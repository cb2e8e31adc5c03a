import type { JSX } from "preact";
import type { FlawProof } from "#api";
import { useLoad, usePageContext, useRole } from "../hooks.js";
import { Ask } from "../parts/form.js";
import { Badge, Card, Empty, Facts, Heading, Problem, When } from "../parts/text.js";

function Trust({ proof: { trusted, decision } }: { proof: FlawProof }): JSX.Element {
  if (!decision) return trusted ? <Badge tone="good">Trusted</Badge> : <Badge tone="warn">Not confirmed</Badge>;
  return (
    <>
      <Badge tone={trusted ? "good" : "bad"}>{trusted ? "Confirmed" : "Withdrawn"}</Badge> by {decision.by},{" "}
      <When time={decision.at} />
    </>
  );
}

function ProofCard({ proof, reload }: { proof: FlawProof; reload(): void }): JSX.Element {
  const { api } = usePageContext();
  const mayDecide = useRole("approver");
  const { id, advisory, author, origin, commit, file, code, cases, reason, trusted, decision } = proof;
  const send = (given: string) => async (): Promise<void> => {
    await api.send("POST", `/proofs/${id}/decision`, { decision: given });
    reload();
  };
  const rows = {
    Standing: <Trust proof={proof} />,
    Why: reason,
    From: `${author === "model" ? "The model" : "Upstream"}: ${origin}${commit ? `, with “${commit.subject}”` : ""}`,
    File: <code>{file}</code>,
    Test: <pre>{code}</pre>,
    "On the old code": <pre>{cases[0]?.failure}</pre>,
  };
  return (
    <Card title={`Proof ${id} of ${advisory}: ${proof.function}`}>
      <Facts rows={rows} />
      <div class="row">
        <Ask button="Confirm" submit="Confirm the proof" isOffered={mayDecide && !trusted} onSubmit={send("confirmed")}>
          <p>
            Confirm only a test that fails because of {advisory} itself. Every later run of its cases may be verified by
            it.
          </p>
        </Ask>
        <Ask
          button="Withdraw"
          submit="Withdraw the proof"
          isOffered={mayDecide && decision?.kind !== "withdrawn"}
          onSubmit={send("withdrawn")}
        >
          <p>No later run will use it. Retry the cases that it has verified.</p>
        </Ask>
      </div>
    </Card>
  );
}

/** With `advisory`, only its own. */
export function ProofCards({ advisory }: { advisory?: string }): JSX.Element {
  const query = advisory ? `?advisory=${encodeURIComponent(advisory)}` : "";
  const { value, problem, reload } = useLoad<{ proofs: FlawProof[] }>(`/proofs${query}`);
  const isOpen = ({ trusted, decision }: FlawProof): number => Number(!trusted && !decision);
  const shown = advisory ? value?.proofs : value?.proofs.toSorted((a, b) => isOpen(b) - isOpen(a));
  return (
    <div class="stack">
      <Problem text={problem} />
      {shown?.map((proof) => (
        <ProofCard key={proof.id} proof={proof} reload={reload} />
      ))}
      {!advisory && shown?.length === 0 && (
        <Empty title="No proofs">A case finds them in upstream's history, which a request brings in.</Empty>
      )}
    </div>
  );
}

export function ProofsPage(): JSX.Element {
  return (
    <>
      <Heading
        title="Proofs"
        about="Each of these tests fails on a flawed release and passes on the fixed one. One that is not tied to its advisory's fix counts only once an approver has confirmed it."
      />
      <ProofCards />
    </>
  );
}
