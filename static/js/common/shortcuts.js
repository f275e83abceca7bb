// Keyboard shortcuts of the editor and the review pages. They use the physical key (`event.code`),
// because the digit row of the Thai layout types Thai letters.

const createMoveCommand = (side, direction, byGrapheme = false) => ["moveBoundary", { side, direction, byGrapheme }];

const KEY_BINDINGS = {
  Enter: ["accept"],
  NumpadEnter: ["accept"],
  Space: ["mark"],
  Escape: ["clearFocus"],
  ArrowUp: ["stepEntity", -1],
  ArrowDown: ["stepEntity", 1],
  ArrowLeft: ["stepWord", -1],
  ArrowRight: ["stepWord", 1],
  "Control+ArrowLeft": ["stepPhrase", -1],
  "Control+ArrowRight": ["stepPhrase", 1],
  "Shift+ArrowLeft": createMoveCommand("end", -1),
  "Shift+ArrowRight": createMoveCommand("end", 1),
  KeyA: createMoveCommand("start", -1),
  KeyS: createMoveCommand("start", 1),
  KeyD: createMoveCommand("end", -1),
  KeyF: createMoveCommand("end", 1),
  "Shift+KeyA": createMoveCommand("start", -1, true),
  "Shift+KeyS": createMoveCommand("start", 1, true),
  "Shift+KeyD": createMoveCommand("end", -1, true),
  "Shift+KeyF": createMoveCommand("end", 1, true),
  KeyM: ["toggleMetonymy"],
  KeyN: ["cycleAlternatives"],
  KeyB: ["toggleAbbreviation"],
  KeyO: ["propagateEntity"],
  KeyI: ["editAttributes"],
  KeyX: ["deleteEntity"],
  Delete: ["deleteEntity"],
  Backspace: ["deleteEntity"],
  KeyW: ["mergeIntoWord"],
  KeyJ: ["joinNextWord"],
  Slash: ["splitSentence"],
  "Shift+KeyH": ["joinPrevious"],
  "Shift+KeyJ": ["joinFollowing"],
  "Shift+Comma": ["openAdjacent", "previous"],
  "Shift+Period": ["openAdjacent", "following"],
  KeyZ: ["undo"],
  "Shift+KeyZ": ["redo"],
  "Control+KeyZ": ["undo"],
  "Control+Shift+KeyZ": ["redo"],
  "Control+KeyY": ["redo"],
  Comma: ["goBack"],
  Period: ["skip"],
  KeyG: ["flag"],
  "Shift+KeyX": ["exclude"],
};

// Key auto-repeat may move the focus, but must not accept or skip sentences that the user has not seen.
const REPEATABLE_COMMANDS = new Set(["stepEntity", "stepWord", "stepPhrase", "moveBoundary"]);

/** Return the digit of a digit-row or numpad key as a string, or undefined for any other key. */
export const getDigit = (event) => /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];

/**
 * Return the `[command, argument]` bound to the keyboard `event`, or undefined.
 * Digits 1 to 0 select the first ten `entityTypes`, and with Shift the next ten.
 */
export function resolveShortcut(event, entityTypes) {
  if (event.altKey) return undefined;
  const hasControl = event.ctrlKey || event.metaKey;
  const digit = hasControl ? undefined : getDigit(event);
  const entityType = digit && entityTypes[((Number(digit) + 9) % 10) + (event.shiftKey ? 10 : 0)];
  const chord = `${hasControl ? "Control+" : ""}${event.shiftKey ? "Shift+" : ""}${event.code}`;
  const command = entityType ? ["setType", entityType] : KEY_BINDINGS[chord];
  return command && event.repeat && !REPEATABLE_COMMANDS.has(command[0]) ? ["noop"] : command;
}
