"""The worklist of likely annotation errors."""

from webapp.services.review.findings import FindingKind
from webapp.web.common.findings_blueprint import create_findings_blueprint

blueprint = create_findings_blueprint(FindingKind.MISTAKES)
