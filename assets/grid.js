// Formatters and cells that the grids name in their column definitions. React escapes all text.
(() => {
  const element = (...parts) => React.createElement(...parts);

  window.dashAgGridFunctions = {
    // Four significant digits, as everywhere else.
    formatNumber(value) {
      if (typeof value !== "number") return value ?? "";
      const text = value.toPrecision(4);
      const size = Math.abs(Number(text));
      return size >= 1e3 && size < 1e9 ? Number(text).toLocaleString("en-US") : text;
    },
    formatScore: (value, state) =>
      `${state === "pruned" && value !== null ? "≈ " : ""}${dashAgGridFunctions.formatNumber(value)}`,
    formatMoment: (seconds) =>
      new Date(seconds * 1000).toLocaleString(undefined, {
        month: "short",
        day: "numeric",
        hour: "2-digit",
        minute: "2-digit",
      }),
  };

  window.dashAgGridComponentFunctions = {
    RunLink: ({ value, data }) => element(dash_core_components.Link, { href: `/${data.page}/${data.id}` }, value),

    StateBadge: ({ value }) => element("span", { className: `state ${value.split(",")[0]}` }, value),

    Progress: ({ value, data }) =>
      element(
        "span",
        { className: "progress-row" },
        element("progress", { value, max: 1, "aria-label": "Progress" }),
        data.trials.toLocaleString(),
      ),

    Sparkline({ value, data }) {
      if (!value.length) return null;
      const scores = value.map(([, score]) => score);
      const [low, high] = [Math.min(...scores), Math.max(...scores)];
      const x = (trial) => 2 + (76 * trial) / Math.max(1, data.trials - 1);
      const y = (score) => (high > low ? 20 - (18 * (score - low)) / (high - low) : 11);
      const steps = value.map(([trial, score]) => `H${x(trial)}V${y(score)}`).join("");
      const path = {
        d: `M${x(value[0][0])} ${y(scores[0])}${steps}H78`,
        fill: "none",
        stroke: data.colour,
        strokeWidth: 1.6,
      };
      return element(
        "svg",
        { width: 80, height: 22, role: "img", "aria-label": "Best score so far" },
        element("path", path),
      );
    },

    Choice({ value, options, setData, data, colDef, eGridCell }) {
      const select = React.useRef();
      // A choice shows at once, and the row's value follows it.
      const [shown, show] = React.useState(value);
      React.useEffect(() => show(value), [value]);
      // Enter on the cell moves into its list, for people without a mouse.
      React.useEffect(() => {
        const enter = (event) => event.key === "Enter" && select.current.focus();
        eGridCell.addEventListener("keydown", enter);
        return () => eGridCell.removeEventListener("keydown", enter);
      }, [eGridCell]);
      const onChange = ({ target }) => [show(target.value), setData(target.value)];
      // A value that is not on offer, such as the target's use, cannot be changed here.
      const disabled = !options.includes(value);
      const label = `${colDef.field} of ${data.name}`;
      return element(
        "select",
        { ref: select, value: shown, disabled, onChange, "aria-label": label },
        (disabled ? [value] : options).map((option) => element("option", { key: option }, option)),
      );
    },
  };
})();
