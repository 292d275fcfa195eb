/* Fills in the sections of the page. */
import {followAddress} from "./address.js";
import {showEvents} from "./events.js";
import {showFindings} from "./findings.js";
import {showFlames} from "./flame.js";
import {showHeadline} from "./headline.js";
import {showLostTime} from "./lost.js";
import {showMatrix} from "./matrix.js";
import {showSeries} from "./series.js";
import {showSource} from "./source.js";
import {showTimeline} from "./timeline.js";
import {showTree} from "./tree.js";

showHeadline();
showFindings();
showLostTime();
showTimeline();
showFlames();
showTree();
showSource();
showSeries();
showMatrix();
showEvents();
followAddress();
