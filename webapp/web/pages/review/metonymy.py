"""The worklist of organizations and locations, ranked by how likely they are metonyms."""

from webapp.services.review.findings import FindingKind
from webapp.web.common.findings_blueprint import create_findings_blueprint

blueprint = create_findings_blueprint(FindingKind.METONYMY)
