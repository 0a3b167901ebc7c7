import { render } from "preact";

import { App } from "./app";
import "./styles/base.css";
import "./styles/charts.css";
import "./styles/views.css";

render(<App />, document.getElementById("console")!);
