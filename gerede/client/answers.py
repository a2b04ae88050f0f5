"""The types that the client's methods return, under the client's names for them."""

from gerede import replies

Account = replies.AccountAnswer
BestSource = replies.BestSource
Candidate = replies.Candidate
Case = replies.CaseAnswer
CaseEvent = replies.CaseEvent
CaseType = replies.CaseTypeAnswer
Claim = replies.ClaimAnswer
Coherence = replies.Coherence
CoherenceStep = replies.CoherenceStep
Damage = replies.Damage
Derivation = replies.Derivation
Dissent = replies.Dissent
ErasurePreview = replies.ErasurePreview
Evaluation = replies.Evaluation
Event = replies.Event
Fact = replies.FactAnswer
Faults = replies.Faults
Fit = replies.FitAnswer
Hit = replies.Hit
Identity = replies.Identity
Known = replies.LineageItem
Knows = replies.KnowsAnswer
Loop = replies.Loop
Masses = replies.Masses
Passage = replies.Passage
Peer = replies.Peer
Rating = replies.ShownRating
Recalled = replies.Recalled
ReviewItem = replies.ReviewItem
Row = replies.RowAnswer
Run = replies.RunAnswer
Scores = replies.Scores
Slot = replies.AnySlot
SlotEvaluation = replies.SlotEvaluation
SlotType = replies.SlotType
Source = replies.SourceAnswer
Standing = replies.RatingAnswer
Status = replies.Status
Step = replies.RunStep
Suggestion = replies.Suggestion
Trust = replies.TrustAnswer


class Resolved(str):
    """A resolution's id, with whom it scores. `scores` is None if that was too long to wait for."""

    scores: Scores | None = None


class Remembered(str):
    """A memory's id, with the name of its `claim`, and the other claims that are `similar`."""

    claim: str
    similar: list[Passage]


class Journaled(str):
    """An entry's id, with the alarms that now stand in its run, and the loop that it is in."""

    alarms: list[str]
    loop: Loop | None
