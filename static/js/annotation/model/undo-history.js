const MAX_UNDO_STEPS = 1000;

/**
 * Store the undo and redo stacks, which span all sentences. Instances are immutable.
 *
 * Each step has a `kind` and the `sentenceId` that was open. A step of kind "edit" has a `snapshot`, and may have a
 * `pin`. Any other step is a change on the server. A split or a join also has the `createdIds` of its new sentences.
 */
export class UndoHistory {
  #undoStack;
  #redoStack;

  constructor(undoStack = [], redoStack = []) {
    this.#undoStack = undoStack;
    this.#redoStack = redoStack;
  }

  get undoStep() {
    return this.#undoStack.at(-1);
  }

  get redoStep() {
    return this.#redoStack.at(-1);
  }

  get canUndo() {
    return this.#undoStack.length > 0;
  }

  get canRedo() {
    return this.#redoStack.length > 0;
  }

  /** Return the history after a new `step`, which clears the redo stack. */
  push(step) {
    return new UndoHistory([...this.#undoStack.slice(1 - MAX_UNDO_STEPS), step]);
  }

  /** Return the history after undoing `undoStep`. `inverse` is the step that redoes it. */
  undo(inverse = this.undoStep) {
    return new UndoHistory(this.#undoStack.slice(0, -1), [...this.#redoStack, inverse]);
  }

  /** Return the history after redoing `redoStep` as `step`. A repeated split or join creates new IDs, which later steps adopt. */
  redo(step) {
    const newIds = new Map(this.redoStep.createdIds?.map((id, index) => [id, step.createdIds[index]]));
    const redoStack = this.#redoStack.slice(0, -1).map((later) => ({ ...later, sentenceId: newIds.get(later.sentenceId) ?? later.sentenceId }));
    return new UndoHistory([...this.#undoStack, step], redoStack);
  }

  /** Return whether a step on the undo stack accounts for the draft of `sentenceId`. */
  includesSentence(sentenceId) {
    return this.#undoStack.some((step) => step.sentenceId === sentenceId || step.createdIds?.includes(sentenceId));
  }

  /** Return the history without the unsaved edits of `sentenceId`, and without a redo stack. Their pins stay undoable. */
  removeEdits(sentenceId) {
    const lastChangeIndex = this.#undoStack.findLastIndex((step) => step.sentenceId === sentenceId && step.kind !== "edit");
    const undoStack = this.#undoStack.flatMap((step, index) => {
      if (index <= lastChangeIndex || step.sentenceId !== sentenceId) return [step];
      return step.pin ? [{ ...step, snapshot: null }] : [];
    });
    return new UndoHistory(undoStack);
  }

  /** Return the history without the server change or the pin of `undoStep`. A change takes the edits that led to it along. */
  dropUndoStep() {
    const { pin, ...step } = this.undoStep;
    const history = new UndoHistory(this.#undoStack.slice(0, -1));
    if (!pin) return history.removeEdits(step.sentenceId);
    return step.snapshot ? history.push(step) : history;
  }
}
